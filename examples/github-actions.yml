# Save as .github/workflows/agent.yml, and add the secret ANTHROPIC_API_KEY.
name: agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent is to do
        required: true

permissions:
  contents: read

jobs:
  work:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - name: Install supermux and the agent
        run: |
          go install github.com/supermux-go/supermux/cmd/supermux@latest
          npm install --global @anthropic-ai/claude-code
      - name: Let the sandbox make user namespaces on this throwaway runner
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Do the task
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # Through a variable, so that the text is never read as shell.
          TASK: ${{ inputs.task }}
        run: |
          supermux run -a claude --ephemeral --sandbox --level auto --ask nobody \
            --allow @registries --deny "git push" --timeout 30m --max-cost 5 \
            --check "go test ./..." --artifacts "$RUNNER_TEMP/agent" -- "$TASK"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: agent
          path: ${{ runner.temp }}/agent
