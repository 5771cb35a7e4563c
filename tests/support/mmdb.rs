//! Small files in the MaxMind DB format.

use ipnet::IpNet;

const RECORD_BITS: usize = 28;

#[derive(Clone, Copy)]
enum Record {
    Nothing,
    Node(usize),
    Data(usize),
}

/// A file that gives these networks these countries. The data starts after `padding_bytes`.
pub fn country_database(networks: &[(&str, &str)], padding_bytes: usize) -> Vec<u8> {
    let (mut nodes, mut data) = (vec![[Record::Nothing; 2]], text("iso_code"));
    data.resize(data.len() + padding_bytes, 0);
    for (network, country) in networks {
        let (bits, prefix) = match network.parse().unwrap() {
            IpNet::V4(network) => (network.addr().to_bits().into(), 96 + network.prefix_len()),
            IpNet::V6(network) => (network.addr().to_bits(), network.prefix_len()),
        };
        let side = |depth: u8| (bits >> (127 - depth)) as usize % 2;
        let mut node = 0;
        for depth in 0..prefix - 1 {
            if let Record::Node(next) = nodes[node][side(depth)] {
                node = next;
            } else {
                nodes[node][side(depth)] = Record::Node(nodes.len());
                node = nodes.len();
                nodes.push([Record::Nothing; 2]);
            }
        }
        nodes[node][side(prefix - 1)] = Record::Data(data.len());
        // {"other": [true, "passed over"], "country": {"iso_code": country}}, its last key a pointer.
        let other = [&text("other")[..], &[0x02, 0x04, 0x01, 0x07], &text("passed over")].concat();
        let place = [&text("country")[..], &[0xe1, 0x20, 0x00], &text(country)].concat();
        data.extend([vec![0xe2], other, place].concat());
    }
    let mut file = Vec::new();
    for node in &nodes {
        let [left, right] = node.map(|record| match record {
            Record::Nothing => nodes.len() as u32,
            Record::Node(next) => next as u32,
            Record::Data(offset) => (nodes.len() + 16 + offset) as u32,
        });
        let (left, right) = (left.to_be_bytes(), right.to_be_bytes());
        file.extend([&left[1..], &[left[0] << 4 | right[0]], &right[1..]].concat());
    }
    file.extend([0; 16]);
    file.append(&mut data);
    file.extend(b"\xab\xcd\xefMaxMind.com\xe4");
    for (name, number) in [
        ("binary_format_major_version", 2),
        ("ip_version", 6),
        ("record_size", RECORD_BITS),
        ("node_count", nodes.len()),
    ] {
        file.extend([&text(name)[..], &[0xc4], &(number as u32).to_be_bytes()].concat());
    }
    file
}

/// Of up to 28 bytes.
fn text(text: &str) -> Vec<u8> {
    [&[0x40 | text.len() as u8], text.as_bytes()].concat()
}
