from tempocf.cli.main import main

main()
