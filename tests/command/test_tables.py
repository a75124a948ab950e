"""Tables, text and JSON as feeds, and results as CSV."""

import csv
import io
import json
import os
import subprocess
import unittest

import numpy as np
from graphs import ints, op
from support import DEMO, THAW, CommandTest, node, placeholder, png

ROWS = [[1.5, -2.0, 3.0], [0.25, 1234.5, 6.0]]
CLEAN = "y_0,y_1,y_2\n1.5,-2,3\n0.25,1234.5,6\n"


class TableTest(CommandTest):
    def fed(self, content, shape=(-1, 3), *options, dtype="DT_FLOAT", name="t.csv"):
        self.write_identity(shape, dtype)
        self.write(name, content)
        done = self.thaw("run", "same.pbtxt", name, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.warning = done.stderr
        return done.stdout

    def refused(self, content, *causes, shape=(-1, 3), dtype="DT_FLOAT", name="t.csv", options=()):
        self.write_identity(shape, dtype)
        self.write(name, content)
        self.write("out.csv", "earlier")
        self.assert_refused(["run", "same.pbtxt", name, "--save", "out.csv", *options], name, *causes)


class Tables(TableTest):
    def test_a_table_as_people_save_it_gives_the_clean_result(self):
        plain = "a,b,c\n1.5,-2,3\n0.25,1234.5,6\n"
        for content in [
            plain,
            plain[6:],
            plain[:-1],
            plain.replace("\n", "\r\n"),
            plain.replace("\n", "\r"),
            plain.replace("\n", "\n\n,,\n  \n"),
            plain.replace("\n", ",\n"),
            plain.replace(",", ", "),
            plain.replace(",", "\t"),
            plain.replace(",", "|"),
            plain.replace(",", "   "),
            plain.replace(",", ";"),
            plain.replace(",", ";").replace(".", ","),
            plain[6:].replace(",", ";").replace(".", ","),
            "sep=;\n" + plain.replace(",", ";").replace(".", ","),
            'a,b,c\n"1,5",-2,+3\n",25","1234,5",6e0\n',
            "Customers, March\nExported,2026\n\n" + plain,
            "Customers,,\n" + plain,
            "Customers\n" + plain[6:],
            "# " + plain,
            "BMI" + plain,
            plain.encode("utf-8-sig"),
            plain.encode("utf-16"),
        ]:
            with self.subTest(content):
                self.assertEqual(self.fed(content), CLEAN)
        self.assertEqual(self.fed(plain, name="data.txt"), CLEAN)
        self.assertIn("in the file's order: 'a', 'b', 'c'", self.warning)

    def test_a_doubtful_table_is_refused_with_its_row_and_column(self):
        self.refused("a,b,c\n1,2,3\n\n4,,6\n", "row 4, column 2 ('b')", "empty")
        self.refused("a,b,c\r\n1,2,3\r\n4,five,6\r\n", "row 3, column 2 ('b')", "'five' is not a number")
        self.refused("1,two,3\n4,5,6\n", "row 1, column 2", "'two'")
        self.refused("1,2\n4,5,6\n7,8,9\n", "row 1 has 2 cells")
        self.refused("a,b,c\n1,2,3\n4,5,6,7\n1,2,3\n", "row 3 has 4 cells")
        self.refused("id,a,b,c\n7,1,2,3\n", "takes 3 columns", "column 1 ('id')", "--columns")
        self.refused(",a,b\n0,1,2\n", "column 1", "ids")
        self.refused("id,a,b\n0,1,2\n", "column 1 ('id')", shape=(-1, -1))
        self.refused("0,1,2\n1.5,2,3\n", "row 1", "header or data")
        self.refused("a;b;c\n1,234;2;3\n", "row 2, column 1", "thousands")
        self.refused("a;b;c\n1.234;2;3\n", "row 2, column 1", "thousands")
        self.refused("a;b;c\n1.234;2,5;3\n", "row 2, column 1", "'2,5'")
        self.refused('a,b,c\n"1,234.5",2,3\n', "thousands")
        self.refused("x\n1,5\n2,5\n", "decimal commas", shape=(-1, -1))
        self.refused("a,b,c\n1,2,3\na,b,c\n", "row 3 repeats the header")
        self.refused('a,b,c\n1,2,3\n"4,5,6\n', "row 3", "never closed")
        self.refused("a,b,c\n", "no rows of data")
        self.refused("a,b,c\n1e60,2,3\n", "too large for float32")
        self.refused(b"PK\3\4" + bytes(40), "Save it as CSV", name="t.xlsx")

    def test_integers_are_exact_or_refused(self):
        rows = self.fed("9007199254740993,3.0,True\n", dtype="DT_INT64")
        self.assertEqual(rows.split()[1], "9007199254740993,3,1")
        self.refused("1,2.5,3\n", "column 2", "whole number", dtype="DT_INT64")
        self.refused("1,1.23457E+11,3\n", "last digits", dtype="DT_INT64")
        self.refused("1,256,3\n", "does not fit uint8", dtype="DT_UINT8")

    def test_columns_go_to_the_inputs_of_their_names(self):
        inputs = placeholder("Age", [-1, 1]) + placeholder("home_town", [-1], "DT_STRING") + placeholder("v", [-1, 2])
        outputs = node("age", "Identity", "Age") + node("town", "Identity", "home_town", dtype="DT_STRING")
        self.write("m.pbtxt", inputs + outputs + node("w", "Identity", "v"))
        self.write("t.csv", 'People\nid;v[1];Home Town;age;v[0]\nk7;2;"Ulm; Donau";41,5;1\n')
        run = ["run", "m.pbtxt", "t.csv", "--output", "town", "--output", "age", "--output", "w"]
        self.assertEqual(self.output(*run), 'town,age,w_0,w_1\n"Ulm; Donau",41.5,1,2\n')
        self.write("t.csv", "age,v_0,v_1\n1,2,3\n4,5,6\n")
        self.assert_refused(run, "no column is named 'home_town'", "'v_0'")
        self.assertEqual(self.output(*run, "--value", "home_town=Rome").split()[1:], ["Rome,1,2,3", "Rome,4,5,6"])
        self.write("t.csv", "age,age,home_town,v_0,v_1\n1,2,x,3,4\n")
        self.assert_refused(run, "columns 1 and 2")

    def test_columns_can_be_chosen(self):
        table = "id,c,a,b,answer\nk1,3,1.5,-2,yes\nk2,6,0.25,1234.5,\n"
        self.assertEqual(self.fed(table, (-1, 3), "--columns", "a,b,c"), CLEAN)
        self.assertEqual(self.warning, "")
        self.refused(table + "Total,9,1.75,1232.5,\n", "row 4 holds totals", options=["--columns", "a,b,c"])
        self.refused(table, "no column is named 'd'", options=["--columns", "a,b,d"])

    def test_rows_are_the_steps_of_a_series(self):
        steps = "a,b\n1,2\n3,4\n5,6\n7,8\n"
        self.assertEqual(self.fed(steps, (-1, 2, 2)).split()[1:], ["1,2,3,4", "5,6,7,8"])
        self.assertEqual(self.fed("1,2,3,4\n5,6,7,8\n", (-1, 2, 2)).split()[1:], ["1,2,3,4", "5,6,7,8"])
        self.assertEqual(self.fed(steps, (-1, -1, 2)).split()[1:], ["1,2,3,4,5,6,7,8"])
        self.refused(steps, "3 rows make one example", "has 4", shape=(-1, 3, 2))
        self.refused(steps, "--shape", shape=(-1, -1, 1))

    def test_a_long_table_runs_in_batches_of_the_size_that_the_model_takes(self):
        values = np.random.default_rng(0).normal(size=(5000, 3)).astype("f4")
        table = "".join(",".join(map(str, row)) + "\n" for row in values)
        for content, batch in ((table, -1), (table.encode("utf-16"), 1), (table, 8)):
            self.assertEqual(self.fed(content, (batch, 3), "--save", "out.csv"), "")
            np.testing.assert_array_equal(np.loadtxt(self.folder / "out.csv", "f4", delimiter=",", skiprows=1), values)
        self.refused(table, "7 examples at once", "--shape", shape=(7, 3))
        self.refused(table + "1,2,x\n", "row 5001, column 3")

    def test_memory_does_not_grow_with_the_rows(self):
        def peak(rows):
            self.write("t.csv", "1.5,2.5,3.5\n" * rows)
            process = subprocess.Popen([THAW, "run", "same.pbtxt", "t.csv", "--save", "out.csv"], cwd=self.folder)
            most = 0
            while process.poll() is None:
                with open(f"/proc/{process.pid}/status") as status:
                    most = max([most] + [int(line.split()[1]) for line in status if line.startswith("VmHWM")])
            return most

        if "THAW_SANITIZED" in os.environ:
            self.skipTest("A sanitizer holds freed memory back.")
        self.write_identity((-1, 3))
        self.assertLess(peak(600_000), peak(60_000) + 3000)

    def test_other_forms_of_results(self):
        self.assertEqual(self.fed("1.5,-2,3\n0.25,1234.5,6\n"), CLEAN)
        np.testing.assert_array_equal(self.results("same.pbtxt", "t.csv")["y"], ROWS)
        lines = self.output("run", "same.pbtxt", "t.csv", "--json").splitlines()
        self.assertEqual([json.loads(line)["outputs"]["y"] for line in lines], [[row] for row in ROWS])
        self.write("labels.txt", "cat\n=dog\nfox, red\n")
        best = self.output("run", "same.pbtxt", "t.csv", "--labels", "labels.txt")
        self.assertEqual(best, 'class,label,score\n2,"fox, red",3\n1,\'=dog,1234.5\n')
        np.save(self.folder / "x.npy", np.float32(ROWS))
        self.output("run", "same.pbtxt", "x.npy", "--save", "out.csv")
        self.assertEqual((self.folder / "out.csv").read_text(), CLEAN)
        self.assert_refused(["run", "same.pbtxt", "t.csv", "--save", "t.csv"], "another name")

    def test_an_output_without_a_row_for_each_example_is_refused(self):
        self.write("m.pbtxt", placeholder("x", [-1, 3]) + ints("axes", [0, 1]) + op("y", "Sum", "x", "axes"))
        self.write("t.csv", "3,1,2\n4,5,6\n")
        self.assert_refused(["run", "m.pbtxt", "t.csv"], "no row for each", "--save OUT.npz")
        self.assertEqual(self.results("m.pbtxt", "t.csv")["y"], 21)

    def test_many_files_fill_one_table(self):
        self.write_identity((-1, 1, 1, 3))
        (self.folder / "in").mkdir()
        self.write("in/-a.png", png(np.uint8([[[1, 2, 3]]])))
        self.write("in/b.png", b"\x89PNG")
        done = self.thaw("run", "same.pbtxt", "in", "--save", "out.csv")
        self.assertEqual(done.returncode, 1)
        self.assertIn("in/b.png", done.stderr)
        self.assertEqual((self.folder / "out.csv").read_text(), "file,y_0,y_1,y_2\nin/-a.png,1,2,3\n")

    def test_text_stays_text(self):
        texts = ["=1+1", "+x", "-3", "@a", "\t=b", 'say "hi", you', "two\nlines", "naïve", ""]
        table = io.StringIO()
        csv.writer(table, quoting=csv.QUOTE_ALL).writerows([["n", "x"], *enumerate(texts)])
        self.fed(table.getvalue(), (-1,), "--save", "out.csv", dtype="DT_STRING")
        with open(self.folder / "out.csv", newline="", encoding="utf-8") as file:
            written = [row[0] for row in csv.reader(file)]
        self.assertEqual(written, ["y", *("'" + text for text in texts[:5]), *texts[5:]])

    def test_lines_are_examples_only_where_that_is_asked_for(self):
        lines = 'good, "really"\r\n\r\n bad;film\r\n'
        fed = self.fed(lines, (-1, 1), "--lines", "--json", dtype="DT_STRING", name="t.txt").splitlines()
        self.assertEqual([json.loads(line)["outputs"]["y"] for line in fed], [[['good, "really"']], [[" bad;film"]]])
        self.assertEqual(json.loads(self.output("run", "same.pbtxt", "t.txt", "--json"))["outputs"]["y"], [[lines]])
        self.refused("review\ngood\n", "--columns", "--lines", shape=(-1,), dtype="DT_STRING")
        self.assertIn("as one string", self.thaw("run", "same.pbtxt", "t.csv").stderr)

    def test_json(self):
        for content in [
            json.dumps(ROWS, indent=1),
            json.dumps({"x": ROWS}).encode("utf-16"),
            json.dumps({"instances": [{"x": row, "id": "k"} for row in ROWS]}),
            "".join(json.dumps(row) + "\r\n\r\n" for row in ROWS),
        ]:
            self.fed(content, (-1, 3), "--save", "out.csv", name="t.json")
            self.assertEqual((self.folder / "out.csv").read_text(), CLEAN)
        self.write("t.json", '{"a": [5, 1, 4], "b": [[2, 2, 2]]}')
        np.testing.assert_array_equal(self.results("model.pbtxt", "t.json")["out"], [[3, 0, 2]])
        self.refused("[[1, 2, 3], [4, 5]]", "at [1]", "a list of 3", name="t.json")
        self.refused("[[1, null, 3]]", "at [0,1]", "null", name="t.json")
        self.refused('{"x": [1, 2, 3], "x": [4, 5, 6]}', "twice", name="t.json")
        self.refused("[[1, 2, 3],]", "line 1, column 12", name="t.json")
        self.refused("[" * 100000, "deep", name="t.json")

    def test_json_records_take_linear_time(self):
        def seconds(count):
            self.write("t.json", json.dumps([{"x": 1}] * count))
            start = os.times().children_user
            self.assertEqual(self.results("same.pbtxt", "t.json")["y"].shape, (count, 1))
            return os.times().children_user - start

        self.write_identity((-1, 1))
        self.assertLess(seconds(200_000), 30 * seconds(20_000) + 1)

    def test_a_value_holds_for_every_example_of_a_whole_file(self):
        inputs = placeholder("a", [-1, 1]) + placeholder("b", [-1, 2]) + placeholder("c", [-1], "DT_STRING")
        outputs = (
            node("x", "Identity", "a") + node("y", "Identity", "b") + node("z", "Identity", "c", dtype="DT_STRING")
        )
        self.write("m.pbtxt", inputs + outputs)
        for name, content in (("t.csv", "a\n1\n2\n"), ("t.json", '[{"a": 1}, {"a": 2}]')):
            self.write(name, content)
            results = self.results("m.pbtxt", name, "--value", "b=5,6", "--value", "c=k")
            self.assertEqual((results["y"].tolist(), results["z"].shape), ([[5, 6], [5, 6]], (2,)))

    def test_a_value_on_the_command_line(self):
        for shape, dtype, value, expected in [
            ((-1, 3), "DT_FLOAT", "1.5, .5,3", [[1.5, 0.5, 3]]),
            ((-1, 1), "DT_INT32", "1,2", [[1], [2]]),
            ((-1, -1, 1), "DT_FLOAT", "1,2", [[[1], [2]]]),
            ((-1, 2), "DT_FLOAT", "[[1,2],[3,4]]", [[1, 2], [3, 4]]),
            ((), "DT_BOOL", "False", False),
            ((-1,), "DT_STRING", "a=b, [c]", ["a=b, [c]"]),
        ]:
            self.write_identity(shape, dtype)
            printed = self.output("run", "same.pbtxt", "--value", f"x={value}", "--json")
            self.assertEqual(json.loads(printed)["outputs"]["y"], expected)
        self.assert_refused(["run", DEMO, "--value", "picture=one"], "--value picture", "'one' is not a number")


class Cells(TableTest):
    def test_an_empty_cell_in_quotes_is_no_blank_row(self):
        self.refused('v\n1\n""\n3\n', "row 3, column 1 ('v')", "empty", shape=(-1, 1))
        self.refused('""\n1\n3\n', "row 1, column 1", "empty", shape=(-1, 1))
        self.refused('a,b,c\n1,2,3\n"","",""\n', "row 3, column 1", "empty")
        self.assertEqual(self.fed('x\na\n""\n\nb\n', (-1,), "--columns", "x", dtype="DT_STRING"), 'y\na\n""\nb\n')

    def test_a_series_has_no_gaps(self):
        for shape in ((-1, 2, 1), (-1, -1, 1)):
            for ending in ("\n", "\r\n", "\r"):
                self.refused("v\n1\n\n3\n".replace("\n", ending), "row 3 is blank", "series", shape=shape)
            for content in ("v\n\n1\n3\n\n", "v\r\r\n1\r\r\n3\r\r\n"):
                self.assertEqual(self.fed(content, shape), "y_0,y_1\n1,3\n")
        self.refused("a,b\n1,2\n,\n3,4\n", "row 3 is blank", shape=(-1, 2, 2))
        self.assertEqual(self.fed("v\n1\n2\n\n3\n4\n", (-1, 2, 1)).split()[1:], ["1,2", "3,4"])

    def test_only_the_cells_that_are_fed_must_be_utf8(self):
        table = "größe,name,x\n1,José,2\n".encode("cp1252")
        self.assertEqual(self.fed(table, (-1, 1)), "y\n2\n")
        self.refused(table, "row 2, column 2", "UTF-8", shape=(-1,), dtype="DT_STRING", options=["--columns", "name"])
        self.refused(table, "row 1, column 1", "UTF-8", shape=(-1,), dtype="DT_STRING", options=["--lines"])
        self.refused(table, "no column is named", "UTF-8", options=["--columns", "größe"])

    def test_numbers_beyond_a_double(self):
        self.assertEqual(self.fed("1e-400,-1e-400,inf\n").split()[1], "0,-0,inf")
        self.refused("1,2,1e400\n", "column 3", "too large for float64", dtype="DT_DOUBLE")

    def test_a_string_keeps_its_outer_spaces_only_in_quotes(self):
        fed = self.fed('n,x\n1, a \n2," b "\n', (-1,), "--columns", "x", dtype="DT_STRING")
        self.assertEqual(fed, 'y\na\n" b "\n')


class Headers(TableTest):
    DATA = "1.5,-2,3\n0.25,1234.5,6\n"

    def test_headings_may_look_like_numbers(self):
        for header in ("RI,Na,Mg", "0_x,0_y,1_x", "age,1h,24h", "2020-01,2020-02,2020-03", "Report,2024,May\na,b,c"):
            self.assertEqual(self.fed(f"{header}\n{self.DATA}"), CLEAN)
        self.assertEqual(self.fed("# a b c\n" + self.DATA.replace(",", " ")), CLEAN)
        for row in ("NA,NA,NA", "5%,6%,7%", '"1,234.5","2,345.6",NA', "1h,2,3"):
            self.refused(f"{row}\n{self.DATA}", "row 1, column 1")
        self.refused("5kg\n6\n", "row 1, column 1", shape=(-1, 1))

    def test_a_first_row_that_counts_may_be_a_header(self):
        for header in ("1,2,3", '"1","2","3"', "2021,2020,2019", "400,410,420"):
            self.refused(f"{header}\n4,4,4\n{self.DATA}", "row 1", "header or data")
        self.refused("0,1,2\n5,7,1\n", "header or data")
        self.assertEqual(self.fed("0,1\n1,1\n", shape=(-1, 2)).split()[1:], ["0,1", "1,1"])
        self.refused("0\n0.5\n", "header or data", shape=(-1, 1))
        self.assertEqual(self.fed("a,b,c\n0,1,2\n").split()[1:], ["0,1,2"])
        for content, width in (("1,2,3\n5,7,1\n", 3), ("5,10,50\n0.5,1,2\n", 3), ("0\n5\n", 1)):
            self.assertEqual(self.fed(content, (-1, width)).split()[1:], content.split())
            self.assertIn("row 1 is taken as data", self.warning)
            for words in (["t.csv"], ["--input", "x=t.csv"]):
                self.assertIn("taken as data", self.thaw("run", "same.pbtxt", *words, "--save", "out.npz").stderr)

    def test_no_row_of_data_is_taken_for_the_header(self):
        self.refused("Message\nhello\nX\nbye\n", "row 3", "'Message'", "--columns", shape=(-1,), dtype="DT_STRING")
        self.refused("k,5\nl,x\nm,6\n", "row 1", "too long for a title", shape=(-1, 1))
        self.assertEqual(self.fed("Sales\nx\n5\n", (-1, 1)), "y\n5\n")
        chosen = {"shape": (-1, 2), "options": ["--columns", "1,2"]}
        for content in ("5,3,4,a\n7,2,1,b\n9,8,6,c\n", "2,7,1\n4,5,6\n", "1.0,2.0\n3,4\n", "a,b\n3,4\n"):
            self.refused(content, "not positions", **chosen)
        self.refused("5,3,4,\n1,2,7,b\n9,8,6,c\n", "not positions", **chosen)
        self.assertEqual(self.fed("name,2019,2020\nk,5,6\n", (-1, 2), "--columns", "2020,2019").split()[1:], ["6,5"])

    def test_an_input_of_open_width_gets_no_ids(self):
        self.assertEqual(self.fed("row,x_0,x_1,label\n7,1,2,0\n", (-1, -1)), "y_0,y_1\n1,2\n")
        self.refused("x,y,z\n1,2,3\n", "alone or all", "--columns", shape=(-1, -1))
        self.refused('"a","b"\n"1",5,6\n"2",7,8\n', "row 1", "row names", shape=(-1, -1))
        self.refused('"a" "b"\n"1" 5 6\n"2" 7 8\n', "row 1", "row names")

    def test_chosen_columns_do_not_cross_their_names(self):
        self.write("m.pbtxt", placeholder("a", [-1, 1]) + placeholder("b", [-1, 1]) + node("y", "Sub", "a", "b"))
        self.write("t.csv", "A,b,c\n1,2,7\n")
        for columns in ("b,a", "c,a"):
            self.assert_refused(["run", "m.pbtxt", "t.csv", "--columns", columns], "named as input")
        for columns, result in (("a,c", -6), ("c,b", 5), ("a,a", 0)):
            self.assertEqual(self.output("run", "m.pbtxt", "t.csv", "--columns", columns), f"y\n{result}\n")


if __name__ == "__main__":
    unittest.main()
