# Run by Quarto after rendering. Quarto links two scripts on a CDN from any page with a table, and no page uses them.

import os
import re
from pathlib import Path

UNUSED = re.compile(
    r"<script [^>]*npm/(?:requirejs|jquery)@[^>]*></script>|<script [^>]*>define\('jquery'.*?</script>",
)

for page in Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]).rglob("*.html"):
    page.write_text(UNUSED.sub("", page.read_text(encoding="utf-8")), encoding="utf-8")
