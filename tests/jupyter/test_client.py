"""The kernel as jupyter_client sees it, with faults that other kernels have had."""

import json
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

import psutil
from jupyter_client.kernelspec import get_kernel_spec

from support import PATIENCE, Kernel, Shown

TESTDATA = Path(__file__).parent / "testdata"


def cells(name: str) -> list[str]:
    text = (TESTDATA / name).read_text(encoding="utf-8")
    return re.split(r"^// %% \d+\n", text, flags=re.MULTILINE)[1:]


class Cells(unittest.TestCase):
    def setUp(self) -> None:
        self.kernel = Kernel()
        self.addCleanup(self.kernel.close)

    def run_cells(self, name: str) -> list[Shown]:
        return [self.kernel.run(code) for code in cells(name)]

    def test_print_and_result(self) -> None:
        imported, printed, product, builtin, failed = self.run_cells("19-print-result.cells")
        self.assertEqual(imported, Shown())
        self.assertEqual(printed, Shown(stdout="ready\n"))
        self.assertEqual(product, Shown(result={"text/plain": "42"}))
        self.assertEqual(builtin, Shown(stderr="to stderr\n"))
        self.assertIn('parsing "seven": invalid syntax', failed.error)
        self.assertEqual(failed.result, {})

    def test_cells_run_again(self) -> None:
        shown = self.run_cells("20-rerun.cells")
        self.assertEqual([s.text.strip('"') for s in shown], ["FIGS", "FIGS", "none", "", "3", "9"])
        self.assertIn("undefined: tally", shown[3].error)

    def test_values_live_on(self) -> None:
        self.assertEqual(self.run_cells("21-state.cells")[2].text.strip('"'), "[4 5 6] 1")

    def test_closures_in_a_loop(self) -> None:
        program = (TESTDATA / "22-closures.go.txt").read_text()
        self.assertEqual(self.kernel.run(program), Shown(stdout="3\n2\n1\n"))

    def test_embedded_struct(self) -> None:
        program = (TESTDATA / "23-embedded.go.txt").read_text()
        self.assertEqual(self.kernel.run(program), Shown(stdout='{"dock":"D4","tons":12} <nil>\n'))
        types = program[program.index("type Place") : program.index("func main")]
        self.kernel.run(types)
        columns = self.kernel.run("for _, c := range env.FromElements(Load{}).Schema() { fmt.Println(c.Name) }")
        self.assertEqual(columns, Shown(stdout="Dock\nTons\ndraft\n"))

    def test_panics_name_their_line(self) -> None:
        shown = self.run_cells("24-panic-line.cells")
        self.assertIn("index out of range", shown[2].error)
        self.assertIn("cell 2, line 4", shown[2].error)
        self.assertIn("too many return values", shown[3].error)
        self.assertIn("worker gave up", shown[4].stderr + shown[4].error)
        self.assertEqual(shown[5].text, "42")
        self.assertNotRegex(repr(shown), r"yaegi|reflect\.|\.go:\d")

    def test_interrupt_and_flood(self) -> None:
        kernel = self.kernel
        setup, spin, queued, flood, mark = cells("25-interrupt.cells")
        kernel.run(setup)

        spinning, waiting = kernel.client.execute(spin), kernel.client.execute(queued)
        kernel.wait_for(spinning, "execute_input")
        time.sleep(0.2)  # so that the interrupt finds the loop running
        kernel.manager.interrupt_kernel()
        self.assertIn("interrupted", kernel.collect(spinning).error)
        self.assertEqual(kernel.collect(waiting), Shown())
        self.assertEqual(kernel.reply(waiting)["status"], "aborted")

        flooding = kernel.client.execute(flood)
        kernel.wait_for(flooding, "stream", "Output truncated")
        kernel.manager.interrupt_kernel()
        rest = kernel.collect(flooding)
        self.assertEqual(rest.stdout, "")
        self.assertIn("Bytes left out", rest.stderr)
        self.assertEqual(kernel.run(mark).text, "7")

    @unittest.skipIf(sys.platform == "win32", "needs signals")
    def test_interrupt_by_signal(self) -> None:
        sleeping = self.kernel.client.execute('fmt.Print("asleep"); time.Sleep(time.Hour)')
        self.kernel.wait_for(sleeping, "stream")
        self.kernel.manager.signal_kernel(signal.SIGINT)
        self.assertIn("interrupted", self.kernel.collect(sleeping).error)
        self.kernel.manager.signal_kernel(signal.SIGINT)  # while idle, it does nothing
        time.sleep(0.2)
        self.assertEqual(self.kernel.run("1 + 1").text, "2")

    def test_cursor_counts_code_points(self) -> None:
        case = json.loads((TESTDATA / "26-cursor.json").read_text(encoding="utf-8"))
        self.kernel.run(case["execute_first"])
        reply = self.kernel.reply(self.kernel.client.complete(**case["complete_request"]))
        want = case["want"]
        self.assertIn(want["matches_include"], reply["matches"])
        self.assertEqual((reply["cursor_start"], reply["cursor_end"]), (want["cursor_start"], want["cursor_end"]))

    def test_data_stays_text(self) -> None:
        self.kernel.run('type Row struct { Tag string `col:"<i>tag"`; N int }; rows := env.FromElements(Row{"<b>&", 1})')
        table = self.kernel.run("rows").result["text/html"]
        self.assertIn("&lt;b&gt;&amp;", table)
        self.assertNotIn("<i>", table)
        chart = self.kernel.run('plot.Bar(rows, "<i>tag", "N").Title("</svg>\\x01")').result["image/svg+xml"]
        self.assertLessEqual({"<i>tag", "<b>&", "</svg>\ufffd"}, set(ElementTree.fromstring(chart).itertext()))

    def test_exit_ends_only_the_cell(self) -> None:
        self.assertIn("exit status 3", self.kernel.run("kept := 1; os.Exit(3)").error)
        self.assertEqual(self.kernel.run("kept").text, "1")

    def test_restart_gives_a_new_session(self) -> None:
        self.kernel.run("old := 1")
        self.kernel.manager.restart_kernel()
        self.kernel.client.wait_for_ready(PATIENCE)
        self.assertIn("undefined: old", self.kernel.run("old").error)


class Lifetime(unittest.TestCase):
    def test_installed_spec(self) -> None:
        spec = get_kernel_spec("sluice")
        self.assertEqual(spec.language, "go")
        self.assertTrue((Path(spec.resource_dir) / "logo-64x64.png").read_bytes().startswith(b"\x89PNG"))

    def test_first_output_of_fifty_starts(self) -> None:
        for start in range(50):
            kernel = Kernel(ready=False)  # the first message that it gets is the cell
            try:
                self.assertEqual(kernel.run(f"fmt.Println({start})").stdout, f"{start}\n")
            finally:
                kernel.close()

    @unittest.skipIf(sys.platform == "win32", "libzmq has no ipc there")
    def test_ipc_after_a_kill(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            kernel = Kernel(transport="ipc", ip=f"{folder}/kernel")
            try:
                kernel.manager.restart_kernel(now=True)  # leaves its socket files behind
                kernel.client.wait_for_ready(PATIENCE)
                self.assertEqual(kernel.run("2 + 3").text, "5")
            finally:
                kernel.close()

    def test_kernel_ends_with_its_launcher(self) -> None:
        launcher = "import os, support; k = support.Kernel(); print(k.run('os.Getpid()').text, flush=True); input(); os._exit(0)"
        with subprocess.Popen([sys.executable, "-B", "-c", launcher], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
            assert parent.stdout
            kernel = psutil.Process(int(parent.stdout.readline()))
            parent.communicate(b"\n", timeout=PATIENCE)  # returns once the kernel, too, has let go of the pipe
        deadline = time.monotonic() + PATIENCE
        while running(kernel) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(running(kernel))


def running(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
