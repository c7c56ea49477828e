select label_set, code, label
from raw_i94_labels
