"""`python -m benchmarks.findings` writes the tables into the manual. Read the prose beside any that changed."""

from benchmarks.findings import pages

for page, text in pages():
    if text != page.read_text(encoding="utf-8"):
        page.write_text(text, encoding="utf-8", newline="\n")
        print(f"Updated {page.name}")
