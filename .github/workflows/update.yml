# Each week: fix what can be fixed, and open a pull request whose text is the lock's diff.
name: update

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  update:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/schedforge
          key: update-${{ hashFiles('lockfiles/schedforge.lock') }}
      - run: cp lockfiles/schedforge.lock "$RUNNER_TEMP/before.lock"
      - run: ./nox -s outdated -- --markdown >"$RUNNER_TEMP/outdated.md"
      # What cannot be fixed fails this step, and must not keep what was fixed from review.
      - run: ./nox -s scan -- --fix --markdown >"$RUNNER_TEMP/scan.md"
        id: scan
        continue-on-error: true
      - run: ./nox -s diff -- "$RUNNER_TEMP/before.lock" lockfiles/schedforge.lock --markdown >"$RUNNER_TEMP/diff.md"
      - name: Open the pull request
        run: |
          cat "$RUNNER_TEMP"/{diff,scan,outdated}.md | tee "$GITHUB_STEP_SUMMARY" >"$RUNNER_TEMP/body.md"
          git diff --quiet && exit 0
          git switch -c schedforge/update
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Fix known vulnerabilities'
          git push --force origin HEAD
          gh pr create --title 'Fix known vulnerabilities' --body-file "$RUNNER_TEMP/body.md" ||
            gh pr edit --body-file "$RUNNER_TEMP/body.md"
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Fail if a called vulnerability is left
        if: steps.scan.outcome == 'failure'
        run: exit 1
