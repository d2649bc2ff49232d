"""What a person does on the battle page."""

from playwright.sync_api import expect


def send_prompt(page, prompt="Hello?", address="/a/demo/"):
    page.goto(address)
    page.get_by_label("Your prompt").fill(prompt)
    page.keyboard.press("Enter")


def expect_status(page, status, **options):
    expect(page.locator(".battle")).to_have_attribute("data-status", status, **options)


def battle(page, prompt="Hello?"):
    send_prompt(page, prompt)
    expect_status(page, "ready")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
