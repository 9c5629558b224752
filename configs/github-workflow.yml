# Save this as .github/workflows/robustness.yml, and gate.yaml as robustness.yaml at the top of your repository.
# It needs the secret OPENAI_API_KEY, and the variable BBH_ROBUST_REPOSITORY: the URL that you cloned bbh-robust from.
name: robustness

on:
  pull_request:
  # A pull request can restore its own caches and its base branch's, but never another pull request's. So the base
  # branch runs too, to fill the cache that they all start from. List every branch that pull requests are merged into.
  push:
    branches: [main]
  # GitHub deletes a cache that has not been used for seven days.
  schedule:
    - cron: "17 4 * * 1,4"

permissions:
  contents: read

# The runs of one branch take turns, so that each starts from the replies that the one before it paid for.
concurrency: robustness-${{ github.ref }}

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      BBH_ROBUST_HOME: .bbh-robust
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install bbh-robust
        run: pip install "git+$REPOSITORY"
        env:
          REPOSITORY: ${{ vars.BBH_ROBUST_REPOSITORY }}
      - name: Restore the newest replies
        uses: actions/cache/restore@v5
        with:
          path: .bbh-robust
          key: replies-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: replies-
      - name: Run the gate
        run: |
          code=0
          bbh-robust run --config robustness.yaml --until-decided --max-cost 5 --out robustness || code=$?
          if [ "$code" = 4 ]; then
            echo "::error title=The gate is undecided::No limit was shown to be broken, but not all were shown to hold." \
              "If the money ran out, re-run this job: it goes on from its stored replies." \
              "If the cases ran out, raise 'limit' in robustness.yaml."
          fi
          exit "$code"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Save the replies, whatever the verdict
        if: always()
        uses: actions/cache/save@v5
        with:
          path: .bbh-robust
          key: replies-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Show the report
        if: always() && hashFiles('robustness/report.md') != ''
        run: cat robustness/report.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the run folder
        if: always() && hashFiles('robustness/report.md') != ''
        uses: actions/upload-artifact@v7
        with:
          name: robustness-${{ github.run_attempt }}
          path: robustness
