#!/bin/sh
# Turns each pages/NAME.txt into public/NAME.html.
set -eu
mkdir -p public
for page in pages/*.txt; do
	printf '<!doctype html>\n<pre>%s</pre>\n' "$(cat "$page")" >"public/$(basename "$page" .txt).html"
done
