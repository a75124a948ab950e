"""Batches, limits, deadlines and stopping."""

import contextlib
import gzip
import re
import signal
from concurrent.futures import ThreadPoolExecutor

from running import answer_on, wait_until
from support import ENDLESS, MANY_STEPS, ServerTest

SMALL = {"inputs": [[1, 2]]}


class Batches(ServerTest):
    def serve_batches(self, parameters, *flags):
        monitoring = self.write("monitoring", 'prometheus_config { enable: true path: "/metrics" }')
        file = self.write("batching", parameters)
        self.serve(
            "--enable_batching=true",
            f"--batching_parameters_file={file}",
            f"--monitoring_config_file={monitoring}",
            *flags,
        )

    def in_one_batch(self, name, inputs, *flags):
        self.serve_batches("max_batch_size { value: 4 } batch_timeout_micros { value: 1000000000 }", *flags)
        with ThreadPoolExecutor(len(inputs)) as clients:
            return list(
                clients.map(lambda one: self.server.ask("m:predict", {"signature_name": name, "inputs": one}), inputs)
            )

    def metric(self, name):
        return float(re.search(rf"^:tensorflow:{re.escape(name)} (\S+)$", self.answer("/metrics"), re.MULTILINE)[1])

    def test_each_client_gets_its_own_rows(self):
        answers = self.in_one_batch("", [[[1, 2]], [[3, 4], [5, 6]], [[7, 8]]])
        self.assertEqual([answer["outputs"] for _, answer in answers], [[[2, 4]], [[6, 8], [10, 12]], [[14, 16]]])
        self.assertEqual(self.metric("serving:batching_session:processed_batch_size_count"), 1)
        self.assertEqual(self.metric('serving:request_count{model_name="m",status="OK"}'), 3)
        self.assertEqual(
            self.metric('serving:request_latency_count{API="predict",entrypoint="REST",model_name="m"}'), 3
        )

    def test_one_bad_request_fails_alone(self):
        answers = self.in_one_batch("lookup", [[0], [99], [2, 1]])
        self.assertEqual([status for status, _ in answers], [200, 400, 200])
        self.assertEqual([answers[0][1], answers[2][1]], [{"outputs": [10]}, {"outputs": [30, 20]}])

    def test_results_without_rows_are_computed_alone(self):
        self.assertEqual(
            [answer["outputs"] for _, answer in self.in_one_batch("size", [[[1, 2]], [[1, 2]] * 3])], [2, 6]
        )
        self.assertIn("m is not batched in its signature 'size'", self.server.log())

    def test_results_that_have_as_many_rows_by_chance_are_not_split(self):
        answers = self.in_one_batch("columns", [[[1, 2, 3, 4]], [[10, 20, 30, 40]] * 3], "--enable_model_warmup=false")
        self.assertEqual([answer["outputs"] for _, answer in answers], [[1, 2, 3, 4], [30, 60, 90, 120]])

    def test_a_deadline_passes_while_a_request_waits(self):
        self.serve_batches("batch_timeout_micros { value: 1000000000 }", "--rest_api_timeout_in_ms=100")
        self.assert_refused("m:predict", SMALL, 504, "while the request waited")

    def test_padding_and_large_requests(self):
        self.serve_batches("max_batch_size { value: 4 } allowed_batch_sizes: [2, 4] pad_variable_length_inputs: true")
        self.assertIn("pad_variable_length_inputs is not heeded", self.server.log())
        for count in (1, 3, 5):
            rows = [[row, 1] for row in range(count)]
            self.assertEqual(self.answer("m:predict", {"inputs": rows})["outputs"], [[2 * a, 2] for a, _ in rows])
        self.assertEqual(self.metric("serving:batching_session:processed_batch_size_sum"), 4)

    def test_clients_cannot_make_up_labels(self):
        self.serve_batches("")
        self.server.ask("invented:predict", SMALL)
        self.assertEqual(self.metric('serving:request_count{model_name="",status="NOT_FOUND"}'), 1)


class Limits(ServerTest):
    def status(self):
        with contextlib.suppress(ConnectionError):
            return self.server.ask("m:predict", SMALL)[0]

    def occupy(self):
        """Takes the one place in the queue. A probe may have had it at that moment."""
        for _ in range(20):
            connection = self.server.send("m:predict", ENDLESS)
            self.addCleanup(connection.close)
            if any(self.status() == 503 for _ in range(200)):
                return connection
            connection.close()
        raise AssertionError("the queue never filled")

    def test_overload_is_refused_and_leaving_stops_the_run(self):
        self.serve(MANY_STEPS, "--max_pending_requests=1", "--rest_api_timeout_in_ms=0")
        connection = self.occupy()
        self.assert_refused("m:predict", SMALL, 503, "overloaded")
        self.assertEqual([self.server.ask(path)[0] for path in ("m", "/readyz")], [200, 200])
        connection.close()
        wait_until(lambda: self.status() == 200)

    def test_the_deadline_stops_the_run(self):
        self.serve(MANY_STEPS, "--rest_api_timeout_in_ms=1000")
        self.assert_refused("m:predict", ENDLESS, 504, "deadline")

    def test_a_models_limits_hold(self):
        self.serve("--limit=loop_steps=1K")
        self.assert_refused("m:predict", ENDLESS, 429, "loop_steps")

    def test_large_bodies(self):
        self.serve("--max_request_bytes=1K")
        large = b'{"inputs": [[1, 2]]' + b" " * 500_000 + b"}"
        self.assert_refused("m:predict", large, 413, "over 1024 bytes")
        self.assert_refused("m:predict", b"", 413, "over 1024 bytes", Content_Length="2000", Expect="100-continue")
        self.assert_refused("m:predict", gzip.compress(large), 413, "unpacks to over", Content_Encoding="gzip")
        connection = self.server.connect()
        connection.request("POST", "/v1/models/m:predict", iter([large]))
        self.assertEqual(answer_on(connection)[0], 413)
        self.assertEqual(self.status(), 200)

    def test_answers_that_are_not_read(self):
        self.serve("--max_request_bytes=1K")
        connection = self.server.send("m:predict", {"signature_name": "fill", "inputs": [5_000_000]})
        wait_until(lambda: self.status() == 503)
        connection.close()
        wait_until(lambda: self.status() == 200)

    def begin_slowly(self):
        connection = self.server.send("m:predict", b'{"inputs":', Content_Length="20")
        self.addCleanup(connection.close)
        return connection

    def test_slow_clients_hold_no_worker(self):
        self.serve("--max_pending_requests=1", "--tensorflow_session_parallelism=1")
        slow = [self.begin_slowly() for _ in range(20)]
        self.assertEqual(self.status(), 200)
        for connection in slow:
            connection.send(b" [[1, 2]]}")
            self.assertEqual(answer_on(connection), (200, {"outputs": [[2, 4]]}))

    def test_connections(self):
        self.serve("--max_connections=2")
        held = [self.begin_slowly() for _ in range(2)]
        self.assert_refused("m:predict", bytes(1 << 20), 503, "--max_connections")
        for connection in held:
            connection.close()
        wait_until(lambda: self.status() == 200)

    def test_sigterm_drains(self):
        self.serve()
        slow = self.begin_slowly()
        self.assertEqual(self.status(), 200)
        self.server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: self.status() is None)
        slow.send(b" [[1, 2]]}")
        self.assertEqual(answer_on(slow), (200, {"outputs": [[2, 4]]}))
        self.assertEqual(self.server.process.wait(), 0)
