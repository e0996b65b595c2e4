import sys

from mgel_tf.cli.main import main

sys.exit(main())
