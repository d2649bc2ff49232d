"""Keeping a model's `<think>` text apart from its answer."""

TAGS = ("think", "thinking", "thought")


class ThinkingSplitter:
    """Takes chunks of any size. Only a tag before the answer counts: later ones are its subject."""

    def __init__(self) -> None:
        self.pending = ""
        self.closing_tag = ""
        self.answering = False

    def feed(self, chunk: str) -> tuple[str, str]:
        """Returns the reasoning and the answer text that are certain so far."""
        self.pending += chunk
        reasoning = ""
        while not self.answering:
            if self.closing_tag:
                thought, closed, self.pending = self.pending.partition(self.closing_tag)
                if not closed:
                    # The end may be the start of the closing tag.
                    keep = len(self.closing_tag) - 1
                    self.pending = thought[-keep:]
                    return reasoning + thought[:-keep], ""
                reasoning, self.closing_tag = reasoning + thought, ""
            self.pending = self.pending.lstrip()
            if tag := next((tag for tag in TAGS if self.pending.startswith(f"<{tag}>")), None):
                self.pending, self.closing_tag = self.pending.removeprefix(f"<{tag}>"), f"</{tag}>"
            elif any(f"<{tag}>".startswith(self.pending) for tag in TAGS):
                return reasoning, ""
            else:
                self.answering = True
        return reasoning, self.flush()[1]

    def flush(self) -> tuple[str, str]:
        rest, self.pending = self.pending, ""
        return (rest, "") if self.closing_tag else ("", rest)


def split_thinking(whole: str) -> tuple[str, str]:
    splitter = ThinkingSplitter()
    (reasoning, text), (more_reasoning, more_text) = splitter.feed(whole), splitter.flush()
    return (reasoning + more_reasoning).strip(), text + more_text
