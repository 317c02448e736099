from deapcta.cli import main

main(prog_name="deapcta")
