"""Reads tables of texts as people save them, and writes them so that a spreadsheet shows them unchanged."""
