"""What the gates say, in English and in Chinese."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from rebut.gates.settings import Settings

_MOST_NAMED = 3
_RUNS = (
    "Runs that count are in the foreground, with their exit status showing: `pytest`, `python -m unittest`, "
    "`npm test`, `go test ./...`, `cargo test`, `make test` and the like. The person can add others to "
    "test_commands under [gates] in rebut.toml.",
    "有效的运行须在前台执行且不掩盖退出状态，例如 `pytest`、`python -m unittest`、`npm test`、`go test ./...`、"
    "`cargo test`、`make test`。其他命令可由用户加入 rebut.toml 中 [gates] 的 test_commands。",
)
_MESSAGES = {
    "loop": (
        "Work in this order: settle an unclear task (skill grill-requirements), see a test fail, change the "
        "source, see the tests pass (skill red-green-tdd). Claim only what a tool has shown you.",
        "请按此顺序工作：先澄清不明确的任务（技能 grill-requirements），看到测试失败，再修改源码，"
        "最后看到测试通过（技能 red-green-tdd）。只陈述工具确实显示过的内容。",
    ),
    "habits": (
        "Research first: read the code before you change it, search by the version in use, prefer official "
        "documentation and tools, and tell the person when something blocks a look-up.",
        "先调研：修改前先阅读代码，按实际使用的版本搜索，优先使用官方文档和工具，查询受阻时告知用户。",
    ),
    "spec_stands": ("This task's spec is in {spec_file}.", "本任务的规格在 {spec_file}。"),
    "grill": (
        "Grill: this task is vague and has no spec. Settle its goal, scope, acceptance criteria, failure modes, "
        "priorities and non-goals with the person (skill grill-requirements). Record them with rebut's `spec` "
        "tool, or with `rebut spec FILE` on Markdown that has those six headings. If {spec_file} already "
        "describes this task, `rebut spec` takes it up.",
        "需求追问：任务含糊且没有规格。请与用户确定目标、范围、验收标准、失败模式、优先级和非目标"
        "（技能 grill-requirements），再用 rebut 的 `spec` 工具记录，或对含这六个标题的 Markdown 运行 "
        "`rebut spec FILE`。若 {spec_file} 已描述本任务，运行 `rebut spec` 即可沿用。",
    ),
    "red": (
        "Red: no test has failed in this task. Before you change {about}, write a test that fails for the "
        "right reason, and run it. A missing command or an empty collection is not a failure. {runs}",
        "红灯：本任务中还没有测试失败过。修改 {about} 之前，请先写一个因正确原因而失败的测试并运行。"
        "命令不存在或未收集到测试不算失败。{runs}",
    ),
    "research": (
        "Research first: nothing that you looked up in this turn bears on {about}. Read it, or search for its "
        "uses, before you change it.",
        "先调研：本轮没有查阅过与 {about} 相关的内容。修改前请先阅读它或搜索其用法。",
    ),
    "look_up_failed": (
        "That look-up failed. If you needed it, tell the person what failed and why, and ask whether to go on.",
        "这次查询失败了。如果它是必需的，请告知用户失败的内容和原因，并询问是否继续。",
    ),
    "known_issues": (
        "Calls are failing in a row. Before you try again, search for the error among known issues, by version.",
        "调用连续失败。再次尝试前，请按版本在已知问题中搜索该错误。",
    ),
    "green": (
        "Green: this turn changed {about}, and no test run has passed on the tree as it is now. Run the tests "
        "before you finish. {runs}",
        "绿灯：本轮修改了 {about}，但当前代码上还没有通过的测试运行。结束前请运行测试。{runs}",
    ),
    "green_failing": (
        "Green: this turn changed {about}, and tests fail on the tree as it is now. Make them pass and run "
        "them again, or tell the person plainly that they fail.",
        "绿灯：本轮修改了 {about}，而当前代码上有测试失败。请修复后重新运行，或如实告知用户测试未通过。",
    ),
    "unproven": (
        "The work is unproven: {about} changed, and no test run has passed on this tree.",
        "工作未经证实：{about} 已修改，但当前代码上没有通过的测试运行。",
    ),
    "quote": (
        "Verdict: your message quotes output that no tool returned: {about}. Quote the real output, or drop it.",
        "结论核查：你引用的输出未出现在任何工具结果中：{about}。请引用真实输出，或删去它。",
    ),
    "claim_none": (
        "Verdict: you say that tests pass, and the log has no passing run. Run them, or withdraw that. {runs}",
        "结论核查：你说测试通过，但日志中没有通过的运行。请运行测试，或撤回该说法。{runs}",
    ),
    "claim_stale": (
        "Verdict: you say that tests pass, and files changed after the last run. Run them again.",
        "结论核查：你说测试通过，但上次运行之后文件又有改动。请重新运行。",
    ),
    "claim_failing": (
        "Verdict: you say that tests pass, and the log has them failing on this tree. Fix that, or say so.",
        "结论核查：你说测试通过，但日志显示当前代码上测试失败。请修复，或如实说明。",
    ),
    "claim_partial": (
        "Verdict: you say that all tests pass, and only some were run. Run the suite, or say which passed.",
        "结论核查：你说全部测试通过，但只运行了一部分。请运行整个测试套件，或说明通过的是哪些。",
    ),
    "negative": (
        "Verdict: you say that something is impossible, broken or absent, and nothing that you read or ran in "
        "this turn bears on it. Nobody rechecks such a verdict. Check it, or say that it is unchecked.",
        "结论核查：你断言某事不可能、已损坏或不存在，但本轮阅读和运行的内容都与之无关。"
        "这类结论无人复核，请先核实，或说明尚未核实。",
    ),
    "success": (
        "Verdict: you say that the work is done, and you used no tool in this task. Show it, or withdraw that.",
        "结论核查：你说工作已完成，但本任务中没有使用任何工具。请给出证据，或撤回该说法。",
    ),
    "guard": (
        "The gates are set to block, so only the person may switch them off, dismiss a finding, or change their "
        "log, hooks or settings ({about}). Ask the person to do it.",
        "关卡处于 block 模式，只有用户可以关闭关卡、驳回发现，或修改其日志、钩子和设置（{about}）。请交由用户操作。",
    ),
    "tampered": (
        "A tool call changed the gates' settings. They stay as they were until the person's next prompt.",
        "一次工具调用修改了关卡设置。在用户下一次提问之前，仍沿用原设置。",
    ),
    "switched_back": (
        "The gates were switched off during a tool call, and are on again. To switch them off, type /rebut off.",
        "关卡在一次工具调用期间被关闭，现已重新开启。如需关闭，请输入 /rebut off。",
    ),
    "bad_setting": ("Bad setting, ignored: {about}", "设置有误，已忽略：{about}"),
    "on": ("The gates are on.", "关卡已开启。"),
    "off": ("The gates are off; `rebut on` switches them on.", "关卡已关闭；运行 `rebut on` 可开启。"),
    "idle": ("No conversation has been seen in this project.", "本项目中还没有对话记录。"),
    "stage": ("Next step: {about}", "下一步：{about}"),
    "spec_recorded": ("Spec: recorded in {spec_file}", "规格：已记录在 {spec_file}"),
    "spec_waived": ("Spec: none; the person waived the questions", "规格：无；用户免去了追问"),
    "spec_needed": ("Spec: none, and the task is vague", "规格：无，且任务含糊"),
    "spec_none": ("Spec: none", "规格：无"),
    "red_seen": ("Red: seen in this task", "红灯：本任务中已出现"),
    "red_unseen": ("Red: not seen in this task", "红灯：本任务中尚未出现"),
    "tests_none": ("Tests: no run has counted", "测试：还没有有效的运行"),
    "tests_stale": (
        "Tests: stale; {about} changed after the last run",
        "测试：已过期；上次运行后 {about} 有改动",
    ),
    "tests_failing": ("Tests: failing on this tree", "测试：当前代码上失败"),
    "tests_partial": (
        "Tests: a partial run (selected tests only) passed on this tree",
        "测试：当前代码上仅部分测试运行并通过",
    ),
    "tests_suite": ("Tests: the whole suite passed on this tree", "测试：当前代码上整个测试套件通过"),
    "findings": ("Open confirmed findings: {about}", "未解决的已确认发现：{about}"),
}


def say(settings: Settings, message: str, about: Sequence[str] = ()) -> str:
    """File names and quotes are others' text, so they are cut short and cannot hold control characters."""
    chinese = settings.language == "zh"
    names = ", ".join(name[:400] for name in about[:_MOST_NAMED]) + (
        ", …" if len(about) > _MOST_NAMED else ""
    )
    text = _MESSAGES[message][chinese].format(about=names, spec_file=settings.spec_file, runs=_RUNS[chinese])
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
