from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import streamlit as st

from handspan.collecting.collection import Collection
from handspan.collecting.review import Reviewed
from handspan.datasets import Dataset, edits
from handspan.labels import natural_order
from handspan_apps.dashboard.actions import outcome
from handspan_apps.dashboard.widgets import isolated, literal, skeleton_html

_PER_PAGE, _MOST_NAMED = 12, 6
_STYLE = """<style>
.st-key-takes { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(165px, 1fr)) }
table.people { width: 100%; border-collapse: collapse; overflow-wrap: anywhere }
table.people :is(th, td) { padding: 6px 8px; text-align: left; border-bottom: 1px solid #8884 }
table.people thead { overflow-wrap: normal }
</style>"""


def show(collection: Collection, dataset: Dataset, takes: Sequence[Reviewed]) -> None:
    by_person: dict[str, list[Reviewed]] = defaultdict(list)
    for take in takes:
        by_person[take.signer].append(take)
    people, held = sorted(by_person, key=natural_order), [take for take in takes if not take.is_accepted]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Refresh")
        st.write(f"People: {len(people)}. Takes: {len(takes):,}. Flagged: {len(held):,}.")
    if takes:
        st.html(_STYLE)
        st.html(_table(collection, {person: by_person[person] for person in people}))
        with st.container(horizontal=True):
            key = f"person-{collection.name}"
            person = st.selectbox("Takes by", people, None, lambda name: name or "unnamed", key, placeholder="Anyone")
            sign = st.selectbox("Takes of", collection.signs, None, key=f"sign-{collection.name}", placeholder="Any")
        if person is None and sign is None:
            st.write("Flagged takes are left out until you accept them." if held else "No take is flagged.")
            shown = held
        else:
            shown = [take for take in takes if person in (None, take.signer) and sign in (None, take.sign)]
        _takes(collection, dataset, shown)
    result = outcome("review")
    for number in dataset.log.applied[-1:]:
        label = f"Undo {dataset.log.describe(number)}"
        result.button(label, partial(edits.undo, dataset, number), f"undo-{dataset.name}-{number}")
    result.show()


def _table(collection: Collection, by_person: dict[str, list[Reviewed]]) -> str:
    rows = []
    for person, takes in by_person.items():
        counts = Counter(take.sign for take in takes)
        missing = [isolated(sign) for sign in collection.signs if not counts[sign]]
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        cells = (
            f"{len(counts)} of {len(collection.signs)}",
            len(takes),
            sum(not take.is_accepted for take in takes),
            ", ".join(missing[:_MOST_NAMED]) + more,
        )
        rows.append(
            f'<tr><th scope="row">{isolated(person or "unnamed")}</th>{"".join(f"<td>{c}</td>" for c in cells)}'
        )
    header = "".join(f'<th scope="col">{title}</th>' for title in ("Person", "Signs", "Takes", "Flagged", "Not yet"))
    return f'<table class="people"><thead><tr>{header}</thead><tbody>{"".join(rows)}</tbody></table>'


def _takes(collection: Collection, dataset: Dataset, takes: Sequence[Reviewed]) -> None:
    result = outcome("review")

    def accept(take: Reviewed) -> None:
        with collection.changing() as now:
            now.accepted = [*{*now.accepted, take.name}]

    def reject(take: Reviewed) -> str:
        edits.delete(dataset, [sample.id for sample in take.samples])
        return f"Rejected a take of {take.sign}. If {take.signer} comes back, they are asked for another."

    pages = -(-len(takes) // _PER_PAGE)
    page = st.number_input(f"Page, of {pages}", 1, pages, width=160) if pages > 1 else 1
    with st.container(key="takes"):
        for take in takes[(page - 1) * _PER_PAGE : page * _PER_PAGE]:
            with st.container(border=True, gap="xsmall"):
                landmarks = dataset.landmarks(take.samples[len(take.samples) // 2])
                st.html(skeleton_html(landmarks, f"<b>{isolated(take.sign)}</b> by {isolated(take.signer)}"))
                if take.flag:
                    st.write(literal(take.flag) + " Accepted." * take.is_accepted)
                with st.container(horizontal=True, gap="xsmall"):
                    if not take.is_accepted:
                        result.button("Accept", partial(accept, take), f"accept-{take.samples[0].id}")
                    result.button("Reject", partial(reject, take), f"reject-{take.samples[0].id}")
