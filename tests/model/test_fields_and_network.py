import pytest

from backscroll.model.fields import read_fields
from backscroll.model.network import is_http_url


def test_a_byte_order_mark_and_null_fields_are_left_out():
    assert read_fields(b'\xef\xbb\xbf{"limit": null, "query": "", "n": 0}', "it") == {"query": "", "n": 0}


@pytest.mark.parametrize(
    "url", ["localhost:1", "ftp://h", "http://", "http://h:0", "http://h:99999", "http://["]
)
def test_a_url_that_no_request_could_go_to_is_not_http(url):
    assert not is_http_url(url)
