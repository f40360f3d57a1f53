from fairbench.cli.app import main

main()
