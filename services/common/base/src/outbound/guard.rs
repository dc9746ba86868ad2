use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    str::FromStr,
    sync::Arc,
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use toolyard_tools::ToolError;

use crate::Settings;

/// Clouds serve credentials on link-local addresses, and on these two.
const OTHER_METADATA_SERVICES: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// What IANA has set aside from the public internet (RFC 6890), but for loopback.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
    224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";

/// Decides which addresses the gateway may connect to.
#[derive(Clone, Debug, Default)]
pub struct AddressGuard {
    denied: Arc<[Network]>,
    is_public_only: bool,
    spares_loopback: bool,
}

impl AddressGuard {
    pub fn read(settings: &Settings) -> Self {
        let denied = settings.list("TOOLYARD_DENIED_NETWORKS").unwrap_or_default().into();
        Self { denied, ..Self::default() }
    }

    /// The guard for a URL that anyone may supply, who must not learn of a private network.
    pub fn public_only(&self, spares_loopback: bool) -> Self {
        Self { is_public_only: true, spares_loopback, ..self.clone() }
    }

    pub(super) fn check(&self, address: IpAddr) -> Result<(), Refusal> {
        let reached = destination(address);
        let is_link_local = match reached {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        let is_denied = |Network(net): &Network| net.contains(&reached) || net.contains(&address);
        let reason = if is_link_local {
            "is link-local"
        } else if OTHER_METADATA_SERVICES.contains(&reached) {
            "belongs to a cloud's metadata service"
        } else if self.denied.iter().any(is_denied) {
            "is in TOOLYARD_DENIED_NETWORKS"
        } else if self.is_public_only && !self.counts_as_public(reached) {
            "is not a public address"
        } else {
            return Ok(());
        };
        Err(Refusal { address, reason })
    }

    fn counts_as_public(&self, address: IpAddr) -> bool {
        if address.is_loopback() {
            return self.spares_loopback;
        }
        let mut set_aside = NOT_PUBLIC.split_whitespace().filter_map(|it| it.parse::<IpNet>().ok());
        !set_aside.any(|network| network.contains(&address))
    }
}

/// A network such as `10.0.0.0/8`, or a single address.
#[derive(Debug)]
struct Network(IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "expected addresses or networks, such as 10.0.0.0/8")
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("The gateway does not connect to {address}, which {reason}.")]
pub(super) struct Refusal {
    address: IpAddr,
    reason: &'static str,
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self::denied(refusal.to_string())
    }
}

impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let (allowed, refused): (Vec<_>, Vec<_>) =
                found.into_iter().partition(|address| guard.check(address.ip()).is_ok());
            if let ([], [first, ..]) = (allowed.as_slice(), refused.as_slice()) {
                guard.check(first.ip())?;
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

/// The address that a connection really reaches, whichever way it is written.
fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        // NAT64 (RFC 6052) carries an IPv4 address in the last 32 bits.
        IpAddr::V6(address) if address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(address.to_bits() as u32).into()
        }
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(denied: &str) -> AddressGuard {
        AddressGuard::read(&Settings::default().with("TOOLYARD_DENIED_NETWORKS", denied))
    }

    fn allows(guard: &AddressGuard, address: &str) -> bool {
        guard.check(address.parse().unwrap()).is_ok()
    }

    #[test]
    fn private_addresses_are_allowed_and_link_local_ones_are_not() {
        let guard = guard("");
        for address in ["127.0.0.1", "10.1.2.3", "192.168.0.1", "169.253.0.1", "::1", "fd00::1"] {
            assert!(allows(&guard, address), "{address}");
        }
        let link_local = ["169.254.0.1", "fe80::1", "::ffff:169.254.0.1", "64:ff9b::a9fe:1"];
        for address in link_local.into_iter().chain(["100.100.100.200", "fd00:ec2::254"]) {
            assert!(!allows(&guard, address), "{address}");
        }
    }

    #[test]
    fn a_strangers_url_must_lead_to_a_public_address() {
        assert!(NOT_PUBLIC.split_whitespace().all(|network| network.parse::<IpNet>().is_ok()));
        let strict = guard("").public_only(false);
        for address in
            ["10.1.2.3", "100.64.0.1", "127.0.0.1", "::ffff:192.168.0.1", "fd00::1", "::"]
        {
            assert!(!allows(&strict, address), "{address}");
        }
        assert!(allows(&strict, "11.0.0.1") && allows(&strict, "2600::1"));
        assert!(allows(&guard("").public_only(true), "::1"));
    }

    #[test]
    fn a_denied_network_is_refused_however_it_is_written() {
        let guard = guard("10.0.0.0/8, 127.0.0.1, ::1");
        for address in ["10.9.9.9", "::ffff:10.0.0.1", "127.0.0.1", "0.0.0.0", "::"] {
            assert!(!allows(&guard, address), "{address}");
        }
        assert!(allows(&guard, "11.0.0.1") && allows(&guard, "127.0.0.2"));
    }
}
