from hypothesis import given
from hypothesis import strategies as st

from agentcli.tools import review

TEXT = st.text("ab\n", max_size=60).map(str.encode)


@given(TEXT, TEXT, TEXT, TEXT)
def test_skipping_what_two_versions_share_does_not_change_their_review(head, old, new, tail):
    versions = (head + old + tail, head + new + tail)
    whole, block = review.review("a.txt", *versions), review.BLOCK
    try:
        review.BLOCK = 4
        in_blocks = review.review("a.txt", *versions)
    finally:
        review.BLOCK = block
    assert (in_blocks.summary, in_blocks.first) == (whole.summary, whole.first) or old == new
