#!/bin/sh
# Plays powershell.exe -NoProfile -NonInteractive -EncodedCommand TEXT, with real PowerShell and the stand-in cmdlets.
set -eu
[ "$1 $2 $3" = "-NoProfile -NonInteractive -EncodedCommand" ]
export ENCODED="$4"
# shellcheck disable=SC2016 # The dollars are PowerShell's.
exec "$PWSH" -NoProfile -NonInteractive -Command '. $env:STANDINS; Invoke-Expression ([Text.Encoding]::Unicode.GetString([Convert]::FromBase64String($env:ENCODED)))'
