from hmmx.cli.main import main

main()
