from arena.leaderboards import snapshots


def test_a_vote_reaches_the_board(arena, pair, voter, work, client):
    assert "no votes yet" in client.get("/a/demo/leaderboard/").text
    voter.ask()
    voter.vote()
    work()
    assert "kestrel" in client.get("/a/demo/leaderboard/").text
    assert snapshots.snapshot_vote_ids(snapshots.latest(arena)) == [arena.votes.get().pk]
