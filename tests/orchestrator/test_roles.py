import asyncio

import pytest

import rebut
from rebut.core.agents.protocol import Task
from rebut.core.budget import Budget
from rebut.core.settings import Settings, user_settings_file
from rebut.lenses.finder import Claims
from rebut.models import open_models
from support.model import Model, confirmed, error, found
from support.shop import BOUNDARY

ONE = {"lens": ["correctness"]}


@pytest.fixture
def other(model):
    with Model() as server:
        model.finder, server.refuter = found(BOUNDARY), confirmed(BOUNDARY)
        yield server


def test_a_role_has_its_own_model_endpoint_and_key(changed, model, other, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "sk-for-the-other")
    user_settings_file().parent.mkdir(parents=True)
    user_settings_file().write_text(
        f'[roles.refuter]\nmodel = "stern"\nbase_url = "{other.url}"\napi_key_env = "OTHER_KEY"\n'
    )

    report = rebut.review(changed.root, roles={"finder": {"model": "keen"}}, **ONE)

    def seen(server):
        return [(r.role, r.body["model"], r.headers["Authorization"]) for r in server.requests]

    assert seen(model) == [("finder", "keen", "Bearer sk-made-up-for-tests")]
    assert seen(other) == [("refuter", "stern", "Bearer sk-for-the-other")]
    assert (report.outcome, report.usage.calls) == ("defects", 2)


def test_the_runs_key_stays_with_its_endpoint(changed, other, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: made-up\nauthorization: Bearer made-up")
    monkeypatch.setenv("OPENAI_ORG_ID", "made-up")
    other.refuter = error(401, "who are you")

    report = rebut.review(changed.root, roles={"refuter": {"base_url": other.url}}, **ONE)

    assert "check roles.refuter.api_key_env" in report.findings[0].reason
    assert "made-up" not in str(other.requests[0].headers)


def test_a_role_without_its_key_is_a_gap_before_anything_is_spent(changed, model):
    report = rebut.review(changed.root, roles={"refuter": {"api_key_env": "UNSET_KEY"}}, **ONE)

    assert (report.outcome, model.requests) == ("incomplete", [])
    assert "set UNSET_KEY" in report.coverage[0].reason


@pytest.mark.parametrize(
    ("files", "roles", "cure"),
    [
        ({"rebut.toml": '[roles.finder]\nmodel = "x"'}, {}, "roles cannot be set by a repository"),
        ({}, {"judge": {}}, "'finder', 'refuter'"),
        ({}, {"finder": {"api_key": "sk-typed-here"}}, "did you mean api_key_env"),
        ({}, {"finder": {"api_key_env": "sk-typed-here"}}, "roles.finder.api_key_env"),
    ],
)
def test_bad_roles_are_refused(changed, files, roles, cure):
    with pytest.raises(rebut.UsageError, match=cure) as refusal:
        rebut.review(changed.write(files).root, roles=roles)

    assert "typed-here" not in str(refusal.value)


def test_agents_know_which_model_answered_even_from_the_cache(changed, model):
    settings = Settings(model="scripted", base_url=model.url, roles={"critic": {"model": "second"}})

    async def ask():
        async with open_models(settings, changed.root, Budget(settings), rebut.Limiter(1)) as models:
            assert models.agents("finder") is models.agents("checker")
            await models.agents("critic").run(Task("finder/any", "system", "dossier", "request", Claims))
            return models.agents("critic").reported_models

    assert asyncio.run(ask()) == asyncio.run(ask()) == {"second"}
    assert len(model.requests) == 1
