"""What spelling shows at each moment: a letter's index, or one of these. A reader's last outputs are in this order."""

MARKS = 4
SPACE, REST, AGAIN, BLANK = range(-MARKS, 0)
