# The command: main, the command table, and one file per verb.
