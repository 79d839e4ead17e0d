"""Short ways to tell the scripted model what to make of some words."""

from infra.harness.model_script import items, lines


def finds(model, memories):
    """Both passes make each memory from any line that holds its key."""

    def reply(call):
        return {
            "memories": [
                {"lines": [line.number], "content": content}
                for line in lines(call.text)
                for words, content in memories.items()
                if words in line.text
            ]
        }

    model.always("extract", reply)
    model.always("detail", reply)


def labels(model, changes):
    """Changes the label of each new memory that holds a key. A link is given as words of its target."""

    def number(words, shown):
        if isinstance(words, list):
            return [n for each in words if (n := number(each, shown))]
        return next((item.number for item in shown if words in item.text), None)

    def reply(call):
        shown = items(call.text, "known") + items(call.text, "new")
        filed = call.scripted()["memories"]
        for label in filed:
            for words, change in changes.items():
                if words in shown[label["n"] - 1].text:
                    label |= {"same_as": None, "conflicts_with": None} | change
                    for link in {"same_as", "conflicts_with"} & change.keys():
                        label[link] = number(change[link], shown)
        return {"memories": filed}

    model.always("classify", reply)


def prompts(model):
    return "\n".join(call.text for call in model.calls)
