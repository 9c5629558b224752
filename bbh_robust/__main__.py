from bbh_robust.cli import main

main()
