// What the parts of the switch's data path share.
package switch_pkg;
  // A flit has 64 bytes, like a credit's block. Byte n of a flit is bits 8n + 7 to 8n.
  localparam int FlitBits = 512;
  localparam int TagBits = 32;
  localparam int WordsBits = 11;  // of the LRH's PktLen, which counts 4-byte words
  localparam int TimeBits = 32;  // of a flit's time on a link, in 256ths of a cycle
  localparam int CountBits = 12;  // of FCTBS and FCCL

  localparam logic [3:0] ManagementVl = 4'd15;

  localparam logic [2:0] StateDown = 3'd1;
  localparam logic [2:0] StateArmed = 3'd3;
  localparam logic [2:0] StateActive = 3'd4;

  // Why a packet is refused or discarded.
  localparam logic [3:0] Kept = 4'd0;
  localparam logic [3:0] NotArmed = 4'd1;
  localparam logic [3:0] Overrun = 4'd2;
  localparam logic [3:0] Vl15Full = 4'd3;
  localparam logic [3:0] InboundPkey = 4'd4;
  localparam logic [3:0] NoRoute = 4'd5;
  localparam logic [3:0] Looping = 4'd6;
  localparam logic [3:0] Inactive = 4'd7;
  localparam logic [3:0] NoVl = 4'd8;
  localparam logic [3:0] TooLarge = 4'd9;
  localparam logic [3:0] TooOld = 4'd10;
  localparam logic [3:0] OutboundPkey = 4'd11;

  // Credits also pay for the two bytes of the VCRC, which the MAC adds.
  function automatic logic [CountBits-1:0] blocks_of(input logic [WordsBits-1:0] words);
    blocks_of = (CountBits'(words) >> 4) + 1'b1;
  endfunction

  function automatic logic [7:0] flits_of(input logic [WordsBits-1:0] words);
    flits_of = 8'((12'(words) + 12'd15) >> 4);
  endfunction

  // Round robin: the first request after `last`, wrapping round as far as itself.
  function automatic logic [5:0] next_in_turn(input logic [63:0] requests, input logic [5:0] last);
    logic [63:0] rest;
    rest = requests & ({64{1'b1}} << 1 << last);
    if (rest == '0) rest = requests;
    for (int b = 5; b >= 0; b--) begin
      next_in_turn[b] = (rest & ~({64{1'b1}} << (1 << b))) == '0;
      if (next_in_turn[b]) rest = rest >> (1 << b);
    end
  endfunction

  // Whether `address` lies in the `bytes` from `first`.
  function automatic logic is_within(input logic [31:0] address, input logic [31:0] first,
                                     input logic [31:0] bytes);
    is_within = address - first < bytes;
  endfunction
endpackage
