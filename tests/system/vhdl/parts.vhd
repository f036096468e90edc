library ieee;
use ieee.numeric_std.all;

package mac_types is
  subtype sum_t is signed(39 downto 0);
  constant OFFSET : sum_t := to_signed(-7, 40);
end;

library ieee;
use ieee.numeric_std.all;
use ieee.std_logic_1164.all;
use work.mac_types.all;

entity Multiplier is
  generic (Width : natural; Bug : boolean);
  port (a, b : in signed(Width - 1 downto 0); product : out sum_t);
end;

architecture rtl of Multiplier is
begin
  product <= resize(a * signed('0' & b), 40) when Bug else resize(a * b, 40);
end;
