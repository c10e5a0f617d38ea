"""The results that the papers report. Rates are fractions from 0 to 1.

PBE: Fan et al., Probabilistic Belief Embedding for Knowledge Base Completion, 2015, tables 3, 4,
8, 9, 12 and 13. TEKE: Wang et al., slides for Text-enhanced Representation Learning for Knowledge
Graph, 2016, tables 3, 4, 6 and 7; where they have unif and bern rows, each cell is the better.
"""

# Raw and filtered mean rank, then raw and filtered Hits@10.
PBE_ENTITY = {
    "wn11.transe": (10623, 10575, 0.038, 0.041),
    "wn11.transm": (14586, 13276, 0.018, 0.020),
    "wn11.transh": (12542, 12463, 0.023, 0.026),
    "wn11.pbe": (8462, 8409, 0.090, 0.101),
    "fb15k.transe": (243, 125, 0.349, 0.471),
    "fb15k.transm": (196, 93, 0.446, 0.552),
    "fb15k.transh": (211, 84, 0.425, 0.585),
    "fb15k.pbe": (165, 61, 0.505, 0.646),
}
TEKE_ENTITY = {
    "wn18.transe": (263, 251, 0.754, 0.892),
    "wn18.teke-e": (140, 127, 0.800, 0.938),
    "wn18.transh": (318, 303, 0.754, 0.867),
    "wn18.teke-h": (127, 114, 0.803, 0.936),
    "wn18.transr": (232, 219, 0.798, 0.920),
    "wn18.teke-r": (197, 193, 0.794, 0.923),
    "fb15k.transe": (243, 125, 0.349, 0.471),
    "fb15k.teke-e": (233, 79, 0.435, 0.676),
    "fb15k.transh": (211, 84, 0.457, 0.644),
    "fb15k.teke-h": (212, 75, 0.512, 0.730),
    "fb15k.transr": (198, 77, 0.482, 0.687),
    "fb15k.teke-r": (218, 79, 0.497, 0.719),
}

# Mean rank, Hits@10 and Hits@1, all raw.
PBE_RELATION = {
    "wn11.transe": (3.8, 0.983, 0.151),
    "wn11.transm": (4.6, 0.975, 0.148),
    "wn11.transh": (3.4, 0.990, 0.193),
    "wn11.jrme": (3.9, 0.990, 0.159),
    "wn11.pbe": (2.0, 0.991, 0.726),
    "fb15k.transe": (762.7, 0.073, 0.019),
    "fb15k.transm": (402.3, 0.134, 0.032),
    "fb15k.transh": (79.5, 0.392, 0.156),
    "fb15k.jrme": (60.9, 0.274, 0.072),
    "fb15k.pbe": (2.6, 0.973, 0.667),
}

# Accuracy and AUC.
PBE_CLASSIFICATION = {
    "wn11.transe": (0.642, 0.674),
    "wn11.transm": (0.572, 0.610),
    "wn11.transh": (0.595, 0.613),
    "wn11.pbe": (0.678, 0.786),
    "fb15k.transe": (0.799, 0.645),
    "fb15k.transm": (0.858, 0.772),
    "fb15k.transh": (0.877, 0.744),
    "fb15k.pbe": (0.926, 0.936),
}
# Accuracy on WN11 and FB13.
TEKE_CLASSIFICATION = {
    "transe": (0.759, 0.815),
    "teke-e": (0.845, 0.821),
    "transh": (0.788, 0.833),
    "teke-h": (0.848, 0.842),
    "transr": (0.859, 0.825),
    "teke-r": (0.861, 0.816),
}

# Filtered Hits@10 on FB15K for 1-1, 1-N, N-1 and N-N: of heads, then of tails.
TEKE_BY_CARDINALITY = {
    "transe": (0.437, 0.657, 0.182, 0.472, 0.437, 0.197, 0.667, 0.500),
    "teke-e": (0.489, 0.721, 0.523, 0.768, 0.463, 0.502, 0.753, 0.761),
    "transh": (0.668, 0.876, 0.302, 0.645, 0.655, 0.398, 0.833, 0.672),
    "teke-h": (0.693, 0.908, 0.580, 0.820, 0.607, 0.615, 0.883, 0.821),
    "transr": (0.788, 0.892, 0.381, 0.692, 0.792, 0.384, 0.904, 0.721),
    "teke-r": (0.701, 0.893, 0.570, 0.817, 0.696, 0.592, 0.892, 0.835),
}

# By entity count: raw and filtered mean rank of TransE, then of TEKE_E.
TEKE_SUBGRAPHS = {
    3000: (102.7, 41.7, 94.9, 34.8),
    6000: (81.9, 29.8, 78.1, 25.6),
    9000: (79.5, 27.6, 77.0, 24.7),
}
