from deapcta.cli import main

main()
