from consift_services.cli.main import main

main(prog_name="consift")
