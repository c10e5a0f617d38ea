from factfill.cli import main

main()
