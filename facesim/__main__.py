from facesim.cli import main

main()
