"""The changes between two documents, and their views: a page, a terminal table and a spreadsheet."""
