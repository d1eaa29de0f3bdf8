name: rebut audit
description: Reviews a pull request or a release, and reports only what survives an attempt to refute it.

inputs:
  model:
    description: The model's name, or none for the probes alone.
    required: false
  api-key:
    description: The endpoint's key. A pull request from a fork gets no secrets, so it has none.
    required: false
  base-url:
    description: An OpenAI-compatible endpoint.
    required: false
  comment:
    description: Whether to comment on the pull request. It needs the permission to write pull requests.
    default: "false"
  github-token:
    description: The token for comments.
    default: ${{ github.token }}
  args:
    description: More options for `rebut audit`, one on each line, such as --fail-on=minor.
    required: false

outputs:
  reports:
    description: A folder that holds rebut.sarif, rebut.html and rebut.json.
    value: ${{ steps.audit.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false # the project's tests keep the project's Python
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ contains(inputs.args, '--temporal') && '[temporal]' || '' }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/rebut"
        "$RUNNER_TEMP/rebut/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH$EXTRAS"
    - id: audit
      shell: bash
      env:
        REBUT_MODEL: ${{ inputs.model }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
        OPENAI_BASE_URL: ${{ inputs.base-url }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        COMMENT: ${{ inputs.comment == 'true' && github.event.pull_request != null }}
        # Dependabot's pull requests get no secrets and a read-only token, as a fork's do.
        FROM_OUTSIDE: ${{ github.event.pull_request != null && (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
        ARGS: ${{ inputs.args }}
      run: |
        reports="$RUNNER_TEMP/rebut-reports"
        mkdir -p "$reports"
        echo "reports=$reports" >> "$GITHUB_OUTPUT"
        options=(--output "$reports/rebut.sarif" --output "$reports/rebut.html" --output "$reports/rebut.json")
        while read -r line; do
          if [ -n "$line" ]; then options+=("$line"); fi
        done <<< "$ARGS"
        if [ "$FROM_OUTSIDE" = true ] && [ -z "$OPENAI_API_KEY" ]; then
          notice="This pull request comes from a fork and has no key, so only the probes ran: no model read it."
          echo "::notice title=rebut::$notice"
          printf '> %s\n\n' "$notice" >> "$GITHUB_STEP_SUMMARY"
          options+=(--model none)
        elif [ "$COMMENT" = true ]; then
          options+=(--comment)
        fi
        "$RUNNER_TEMP/rebut/bin/rebut" audit "${options[@]}"
