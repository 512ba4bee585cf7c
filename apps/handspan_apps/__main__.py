from handspan_apps.cli import main

main()
