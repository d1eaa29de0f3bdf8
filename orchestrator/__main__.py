from rebut.cli import main

raise SystemExit(main())
