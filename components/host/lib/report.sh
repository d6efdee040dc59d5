# shellcheck shell=bash
# A report stands between these marks, so that nothing that a login shell prints is taken for data. The number is the
# format. components/state/report.py reads it.

# The first line break ends whatever has been printed without one.
begin_report() { printf '\n<slipway-report 2>\n'; }

end_report() { printf '</slipway-report>\n'; }
