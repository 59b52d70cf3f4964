"""zhsim's page as a Hugging Face Space. The Space's variables ZHSIM_MODEL and ZHSIM_INDEX are both optional."""

import os

import zhsim
from zhsim.serving.page import page_style

page = zhsim.create_page(os.environ.get("ZHSIM_MODEL"), os.environ.get("ZHSIM_INDEX"))

if __name__ == "__main__":
    page.launch(**page_style())
