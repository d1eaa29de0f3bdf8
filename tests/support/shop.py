"""A change with one defect, and true things that a model might say of it."""

from support.model import claim, confirmed

BEFORE = '''
    def shipping(total):
        """Orders of 50 or more ship free."""
        if total >= 50:
            return 0
        return 5


    def label(name):
        return name.strip()
'''
AFTER = BEFORE.replace(">= 50", "> 50")
BOUNDARY = claim("if total > 50:", "shop.py", 3, title="An order of exactly 50 pays for shipping")
SCRIPT = "import shop\nassert shop.shipping(50) == 0, 'charged'\n"
PATCH = "--- a/shop.py\n+++ b/shop.py\n@@ -3,1 +3,1 @@\n-    if total > 50:\n+    if total >= 50:\n"


def with_script(script=SCRIPT, command="python repro.py", **more):
    reproduction = {"command": command, "files": [{"path": "repro.py", "content": script}]}
    return confirmed(BOUNDARY, reproduction=reproduction, **more)
