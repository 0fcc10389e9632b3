"""The engine's web UI in a real browser."""

import re
import signal
import unittest

from playwright.sync_api import Page, expect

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
DAWDLING = """
func slow(n int64) int64 { time.Sleep(200 * time.Millisecond); return n }
ui.GenerateSequence(1, 1000).Filter("slow(Value) < 0").Count()
"""
TANGLED = """
parts := []*engine.DataSet{ui.GenerateSequence(1, 5), ui.GenerateSequence(6, 9)}
for i := range 14 {
	next := parts[len(parts)-1].First(9 + i).Union(parts[i/2])
	if i == 3 {
		next = next.Filter(func(int64) bool { time.Sleep(20 * time.Millisecond); return true }).Name("dawdle")
	}
	parts = append(parts, next)
}
parts[len(parts)-1].Output(func(int64) error { return nil })
ui.Execute("\\u202e" + strings.Repeat("שם ארוך ", 40))
"""
RESTARTING = """
ui.SetRestartStrategy(engine.FixedDelayRestart(5, time.Hour))
ui.FromElements(1).Map(func(n int) (int, error) { return 0, errors.New("try later") }).Output()
ui.ExecuteAsync("patient")
"""
# The longest stretch, in pixels, over which two arrows run as one, and the number of points of arrows that lie under a box.
TANGLES = """() => {
  const points = [...document.querySelectorAll("#plan path")].map((path) =>
    Array.from({ length: (path.getTotalLength() - 16) / 2 }, (_, i) => path.getPointAtLength(2 * i)).map(({ x, y }) => ({ x, y })));
  const shared = points.flatMap((a, i) => points.slice(0, i).map((b) =>
    2 * a.filter((p) => b.some((q) => Math.abs(p.x - q.x) < 1.2 && Math.abs(p.y - q.y) < 1.2)).length));
  const hidden = [...document.querySelectorAll(".operator")].flatMap((box) => points.flat().filter((p) =>
    p.x > box.offsetLeft && p.x < box.offsetLeft + box.offsetWidth && p.y > box.offsetTop + 1 && p.y < box.offsetTop + box.offsetHeight - 1));
  return [Math.max(...shared), hidden.length];
}"""


class WebUI(unittest.TestCase):
    def open(self) -> tuple[Kernel, Page]:
        kernel = Kernel()
        self.addCleanup(kernel.close)
        started = kernel.run('ui := engine.NewLocalEnvironmentWithWebUI(engine.Configuration{"rest.port": "0"})')
        address = re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", started.stderr)
        assert address, started
        page = self.enterContext(browser_page())
        problems: list[object] = []
        page.on("pageerror", lambda error: problems.append(error))
        self.addCleanup(self.assertEqual, problems, [])
        page.goto(address.group())
        expect(page.locator("#summary")).to_contain_text("0 jobs")
        return kernel, page

    def test_large_plans_and_jobs_out_of_sight(self) -> None:
        kernel, page = self.open()
        self.assertEqual(kernel.run(TANGLED).error, "")
        expect(page.locator("#state")).to_have_text("FINISHED")
        self.assertGreater(page.locator(".operator").count(), 30)
        screenshot(page, "web-ui-large")
        shared, hidden = page.evaluate(TANGLES)
        self.assertLess(shared, 30)
        self.assertEqual(hidden, 0)
        name, state = page.locator("#name").bounding_box(), page.locator("#state").bounding_box()
        assert name and state
        self.assertLess(name["height"], 40)
        self.assertTrue(name["x"] + name["width"] <= state["x"] < 1100 - state["width"])

        expect(page.locator("#slowest li").first).to_contain_text("dawdle")
        page.locator("#slowest button").first.click()
        expect(page.locator(".operator", has_text="dawdle")).to_be_in_viewport()
        screenshot(page, "web-ui-slowest")
        kernel.run("parts[len(parts)-1].Count()")
        expect(page.locator("#name")).to_have_text("Count")
        expect(page.locator("main")).to_have_js_property("scrollTop", 0)

        page.locator("nav a").last.click()
        kernel.run("for range 100 { parts[0].Count() }")
        expect(page.locator("#gone")).to_be_visible()
        expect(page.locator("#name")).to_contain_text("שם ארוך")
        page.locator("#gone a").click()

        self.assertEqual(kernel.run(RESTARTING).error, "")
        expect(page.locator("#state")).to_have_text("RESTARTING")
        expect(page.locator("#failure")).to_contain_text("try later")
        kernel.manager.signal_kernel(signal.SIGSTOP)
        try:
            expect(page.locator("#state")).to_have_text("UNKNOWN")
        finally:
            kernel.manager.signal_kernel(signal.SIGCONT)
        expect(page.locator("#state")).to_have_text("RESTARTING")
        kernel.manager.restart_kernel(now=True)
        expect(page.locator("#state")).to_have_text("UNKNOWN")

    def test_jobs_plans_and_failures(self) -> None:
        kernel, page = self.open()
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

        dawdling = kernel.client.execute(DAWDLING)
        expect(page.locator(".operator", has_text="slow(Value)")).to_contain_text(re.compile(r"0 rows, \d+ calls"))
        kernel.manager.interrupt_kernel()
        kernel.collect(dawdling)

        page.locator("nav a", has_text="takings").click()
        expect(page.locator("#name")).to_have_text("<b>takings</b>")
        kernel.manager.restart_kernel(now=True)
        expect(page.locator("#offline")).to_be_visible()
