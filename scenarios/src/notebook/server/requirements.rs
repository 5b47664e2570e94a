//! The ids of the requirements in `requirements.toml`.

sealcheck_harness::requirement_ids![
    NS_01, NS_02, NS_03, NS_04, NS_05, NS_06, NS_07, NS_08, NS_09, NS_10, NS_11, NS_12, NS_13, NS_14, NS_15,
    NS_16, NS_20, NS_21, NS_22, NS_23, NS_24, NS_25, NS_26, NS_27, NS_28, NW_04,
];
