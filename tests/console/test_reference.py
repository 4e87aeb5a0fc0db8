from tests.console.browser import browsing, press


def test_a_route_can_be_tried_in_the_reference(acme, address):
    token = acme.api("owner").token
    with browsing() as new_page:
        page = new_page()
        page.goto(f"{address}/reference/")
        page.locator("#operations-tag-users").click()
        page.locator("#operations-users-users_retrieve .opblock-summary-control").click()
        press(page, "Authorize")
        page.get_by_label("auth-bearer-value").fill(token)
        press(page, "Apply credentials")
        press(page, "Close")
        press(page, "Try it out")
        press(page, "Execute")
        page.get_by_text(acme.email("owner")).wait_for()
