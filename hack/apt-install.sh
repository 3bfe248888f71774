#!/bin/bash
# Installs those of the named Debian packages that are missing, saying so first.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu, so nothing is installed for you. You need the like of: $*"
	exit 0
fi
missing=() sudo=()
for package; do
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0
((EUID == 0)) || sudo=(sudo)
echo "These packages are needed, and will now be installed with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
"${sudo[@]}" apt-get update -qq || echo "Going on with the package lists that are there."
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
