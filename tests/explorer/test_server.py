import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import ogive as og
from ogive.cli.app import app


def get(url, path=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.hostname, parts.port)
    connection.request("GET", path or f"/?{parts.query}", headers=headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


def socket_of(url, session="", query=None, origin=None):
    parts = urlsplit(url)
    address = f"ws://{parts.netloc}/events?{query or parts.query}&session={session}"
    return connect(address, origin=origin or f"http://{parts.netloc}", proxy=None)


def ask(socket, **event):
    socket.send(json.dumps(event))
    return json.loads(socket.recv())


def rows(page):
    return next(one["value"] for group in page["groups"] for one in group["controls"] if one["id"] == "rows")


def test_the_page_needs_the_token_and_a_local_host_name(server):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    assert (
        get(server.url).status == 200 and "default-src 'none'" in get(server.url).headers["content-security-policy"]
    )
    assert [get(server.url, path).status for path in ("/", "/?token=%C3%A9", "/?ticket=")] == [403] * 3
    assert get(server.url, Host="example.org").status == 400
    query = urlsplit(server.url).query
    assert [get(server.url, f"{path}?{query}").status for path in ("/static/app.js", "/../server.py")] == [404] * 2


def test_the_address_given_to_the_browser_works_once(server):
    assert get(server.launch_url).headers["location"] == server.url
    assert get(server.launch_url).status == 403


@pytest.mark.parametrize("wrong", [{"query": "token=no"}, {"origin": "http://example.org"}, {"origin": "null"}])
def test_the_socket_needs_the_token_and_the_pages_origin(server, wrong):
    with pytest.raises(InvalidStatus, match="403"), socket_of(server.url, **wrong):
        pass


def test_tabs_are_apart_even_when_one_is_a_duplicate(server):
    with socket_of(server.url) as first, socket_of(server.url) as second:
        page = ask(first, id="plot", type="click", x=0, y=1)
        assert rows(ask(second, type="open")) == "0"
        with socket_of(server.url, page["session"]) as duplicate:
            assert rows(ask(duplicate, id="plot", type="click", x=1, y=1)) == "2"
        for garbage in "{", "[" * 100_000, b"\x00":
            first.send(garbage)
            page = json.loads(first.recv())
            assert page["message"] and rows(page) == "1"


def test_the_command_serves_a_table(tmp_path):
    (tmp_path / "a.csv").write_text("dose,effect\n1,2.0\n2,2.9\n3,4.2\n4,4.4\n")
    command = [sys.executable, "-m", "ogive", "explore", tmp_path / "a.csv", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with socket_of(process.stdout.readline().strip()) as socket:
                page = ask(socket, type="open")
        finally:
            process.terminate()
    assert (rows(page), page["panels"][0]["y"]["label"]) == ("4", "effect")


def test_the_command_refuses_what_it_cannot_open(server):
    port = str(urlsplit(server.url).port)
    for arguments, words in {
        ("absent.csv",): "cannot read",
        ("--port", port): "cannot use port",
        ("-y", "a"): "FILE",
    }.items():
        result = CliRunner().invoke(app, ["explore", "--no-browser", *arguments])
        assert result.exit_code == 1 and words in result.output


def test_the_widgets_posterior_follows_its_page(monkeypatch):
    x = np.linspace(0, 5, 12)
    post = og.GP("rbf(1, 1)", 0.1).fit(x, np.sin(x))
    widget, replies = og.explore(post), []
    monkeypatch.setattr(widget, "send", replies.append)
    assert widget.posterior is post
    widget._handle_custom_msg({"id": "mode", "value": "edit"}, [])
    widget._handle_custom_msg({"id": "plot", "type": "click", "x": 2, "y": 3}, [])
    assert rows(replies[1]) == "13"
    assert widget.posterior.log_evidence == pytest.approx(post.update([2], [3]).log_evidence)
    assert og.explore(x, np.sin(x)).posterior.gp == og.fit(x, np.sin(x)).gp
    with pytest.raises(og.OgiveError, match="both x and y"):
        og.explore(x)
