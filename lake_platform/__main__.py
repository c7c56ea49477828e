from lake_platform.cli.main import main

main()
