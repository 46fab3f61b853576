# agentcli's settings for this project. Remove the # from a line to use it.
# Whatever loosens a limit or runs a command waits until each person trusts the folder.

# mode: edit

# permissions:
#   allow: ["bash(make test)"]
#   deny: ["edit_file(vendor/**)"]

# limits:
#   session_cost: 5.00
#   max_cost: 1.00

# agents:
#   security:
#     description: Looks for security faults in a change
#     tools: [read_file, grep, glob]
