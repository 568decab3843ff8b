# A GitHub Actions workflow for a fleet's repository: it previews each pull
# request, and follows each push to main until the fleet has it.
# The runner needs hpt-agent and gh on its PATH.
name: fleet

on:
  pull_request:
  push:
    branches: [main]

env:
  REPORTS: s3://acme-fleet/reports
  # Empty for Amazon S3.
  ENDPOINT: ${{ vars.S3_ENDPOINT }}
  # These keys need only list and read the reports. Allow them no more: a pull
  # request can print them through env_optional().
  AWS_ACCESS_KEY_ID: ${{ secrets.REPORTS_KEY_ID }}
  AWS_SECRET_ACCESS_KEY: ${{ secrets.REPORTS_SECRET_KEY }}

jobs:
  preview:
    if: github.event_name == 'pull_request'
    runs-on: self-hosted
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Test
        run: hpt-agent validate && hpt-agent test --junit "$RUNNER_TEMP/tests.xml"
      - name: Format
        run: hpt-agent fmt --check
      - name: Preview
        run: >-
          hpt-agent preview --base "origin/$GITHUB_BASE_REF" --hosts "$REPORTS" --endpoint "$ENDPOINT"
          --markdown >"$RUNNER_TEMP/preview.md"
      - name: Comment
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh pr comment ${{ github.event.number }} --body-file "$RUNNER_TEMP/preview.md"

  deploy:
    if: github.event_name == 'push'
    runs-on: self-hosted
    steps:
      - name: Wait
        run: hpt-agent fleet --wait "$GITHUB_SHA" --timeout 2h --bucket "$REPORTS" --endpoint "$ENDPOINT"
