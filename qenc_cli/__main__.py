from qenc_cli.cli.main import main

main()
