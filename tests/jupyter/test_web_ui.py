"""The engine's web UI in a real browser."""

import re
import unittest

from playwright.sync_api import expect

from support import Kernel, browser_page, screenshot

JOIN = """
type Shop struct { Shop int64; Town string }
type Sale struct { Shop, Cents int64 }
shops := ui.FromElements(Shop{0, "Ely"}, Shop{1, "Rye"})
sales := ui.GenerateSequence(1, 1234).Map(func(n int64) Sale { return Sale{n % 2, n} }).Name("<i>sales</i>")
sales.Join(shops).On("Shop").GroupBy("Town").Sum("Cents").Output()
ui.Execute("<b>takings</b>")
"""
FAILING = 'ui.FromElements(1).Map(func(n int) (int, error) { return 0, errors.New("no <u>luck</u>") }).Print()'
ENDLESS = "ui.GenerateSequence(1, 1 << 50).Filter(func(n int64) bool { return n%7 == 0 }).Count()"


class WebUI(unittest.TestCase):
    def test_jobs_plans_and_failures(self) -> None:
        kernel = Kernel()
        self.addCleanup(kernel.close)
        started = kernel.run('ui := engine.NewLocalEnvironmentWithWebUI(engine.Configuration{"rest.port": "0"})')
        address = re.search(r"http://127\.0\.0\.1:\d+", started.stderr)
        assert address, started
        page = self.enterContext(browser_page())
        problems: list[object] = []
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(address.group())
        expect(page.locator("#summary")).to_contain_text("0 jobs")

        self.assertEqual(kernel.run(JOIN).error, "")
        expect(page.locator("#name")).to_have_text("<b>takings</b>")
        expect(page.locator("#state")).to_have_text("FINISHED")
        expect(page.locator(".operator", has_text="<i>sales</i>")).to_contain_text("1,234 rows")
        # This plan is a tree, so it has one edge less than it has boxes.
        expect(page.locator("#plan path")).to_have_count(page.locator(".operator").count() - 1)
        screenshot(page, "web-ui")

        kernel.run(FAILING)
        expect(page.locator("#state")).to_have_text("FAILED")
        expect(page.locator("#failure")).to_contain_text("no <u>luck</u>")
        expect(page.locator("b, i, u")).to_have_count(0)
        page.emulate_media(color_scheme="dark")
        screenshot(page, "web-ui-failure")

        endless = kernel.client.execute(ENDLESS)
        expect(page.locator("#state")).to_have_text("RUNNING")
        rows = page.locator(".operator .rows").first
        expect(rows).not_to_have_text("0 rows")
        expect(rows).not_to_have_text(rows.inner_text())
        kernel.manager.interrupt_kernel()
        kernel.collect(endless)
        expect(page.locator("#state")).to_have_text("CANCELED")

        page.locator("nav a", has_text="takings").click()
        expect(page.locator("#name")).to_have_text("<b>takings</b>")
        kernel.manager.restart_kernel(now=True)
        expect(page.locator("#offline")).to_be_visible()
        self.assertEqual(problems, [])
